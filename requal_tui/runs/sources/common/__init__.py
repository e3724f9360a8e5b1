"""What every source's reader is built from."""
