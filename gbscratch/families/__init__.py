"""The model families, behind one interface, and the Model that a family leaves."""
