//! The clients against a scripted provider on loopback, which fails any test that sends it an
//! invalid request.

mod anthropic;
mod chat;
mod choice;
mod conversation;
mod dialects;
mod every_format;
mod failures;
mod responses;
mod scripting;
mod strictness;
mod xai;
