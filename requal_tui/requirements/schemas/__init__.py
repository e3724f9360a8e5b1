"""JSON Schemas: loading them, auditing them and explaining their failures."""
