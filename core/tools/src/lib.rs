//! The tools that reach outside: search and browse.
