//! Turns a folder of YAML into a validated fleet.
