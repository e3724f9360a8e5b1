"""Why an output failed, and the signature that groups it with others."""
