//! Where secrets meet the kernel.

use baton_kernel::runtime::{Builtin, Feature};

use super::tool::ASK_SECRET;

pub struct SecretsFeature;

impl Feature for SecretsFeature {
    fn tools(&self) -> &'static [Builtin] {
        &[ASK_SECRET]
    }
}
