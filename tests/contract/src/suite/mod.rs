//! The promises, one function each. Where a stage lacks a feature, its promise does not apply.

mod hearing;
mod recovery;
mod speaking;

use baton_protocol::File;
pub use hearing::*;
pub use recovery::*;
pub use speaking::*;

/// A PNG of one pixel: the kind of file that every platform takes.
fn picture() -> File {
    const PIXEL: &[u8] = b"\x89PNG\r\n\x1a\n\
        \0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\
        \0\0\0\x0aIDAT\x78\x9c\x63\0\x01\0\0\x05\0\x01\x0d\x0a\x2d\xb4\
        \0\0\0\0IEND\xae\x42\x60\x82";
    File::new("pixel.png", "image/png", PIXEL)
}
