//! Serializers.

use crate::eval::machine::hooks::Hooks;

pub(super) fn add_hooks(_: &mut Hooks) {}
