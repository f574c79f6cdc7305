"""The protocols that ship with gbscratch, as TOML files."""
