"""`python -m gbscratch` is the command line."""

from gbscratch.cli import app

if __name__ == "__main__":
    app(prog_name="gbscratch")
