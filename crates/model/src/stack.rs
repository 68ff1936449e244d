//! Stack for work whose depth the input decides.

/// What one body of code may need: that of a Python function, or of a macro, nested as deeply as its parser allows.
const FOR_A_BODY: usize = 24 << 20;

/// Runs one body of code, on a new stack if this one is running out. The depths of bodies add up when one calls or
/// imports another, so no size of stack would be enough for all.
pub fn with_stack<T>(run: impl FnOnce() -> T) -> T {
    with_stack_of(FOR_A_BODY, run)
}

/// Runs `run` with at least so many bytes of stack.
pub fn with_stack_of<T>(bytes: usize, run: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(bytes, bytes + FOR_A_BODY, run)
}
