//! A workspace, a shell and a browser, here or on a machine that dials in.
