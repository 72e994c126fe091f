//! Compare retry policies against OpenAI's rate limits.

pub mod traffic;
