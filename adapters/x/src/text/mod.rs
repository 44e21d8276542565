//! X's rules for text: what is a link, how long a post is, and how a reply is made to fit.

mod defuse;
mod length;
mod links;
mod shorten;

pub(crate) use length::LINK_LENGTH;
pub use length::weighted_length;
pub use links::links;
pub(crate) use shorten::Limits;
