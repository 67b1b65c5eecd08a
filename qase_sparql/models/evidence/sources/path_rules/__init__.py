"""Evidence from path rules: a link is likely where a path of up to three steps joins its ends."""
