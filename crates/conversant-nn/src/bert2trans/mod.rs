//! Bert2trans: a small model that is trained on the user's own dialogues, and copies from its knowledge.

mod design;
mod layout;
mod model;
mod network;
mod pointer;
mod pointer_twin;
mod saving;
mod spelling;
mod start;
mod trainer;
mod whole_words;

pub use design::{Design, Fusion, PredictFrom};
pub(crate) use layout::Layout;
pub use layout::{Context, Source};
pub use model::{Bert2trans, Reply};
pub(crate) use network::Network;
pub(crate) use pointer::Pointer;
pub use spelling::capitalized;
pub use start::Start;
pub use trainer::{Lesson, Loss, Rates, Trainer};
