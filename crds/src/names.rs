//! Names for the objects that belong to another.

use twox_hash::XxHash64;

/// The longest name that can be a label's value or a Service's name.
pub const MAX_LENGTH: usize = 63;

/// `name-suffix`. If that is too long, `name` is cut, and a hash keeps it apart from others that
/// begin alike.
pub fn with_suffix(name: &str, suffix: &str) -> String {
    let room = MAX_LENGTH.saturating_sub(suffix.len() + 1);
    if name.len() <= room {
        return format!("{name}-{suffix}");
    }
    let start = &name[..name.floor_char_boundary(room.saturating_sub(9))];
    format!("{start}-{:08x}-{suffix}", XxHash64::oneshot(0, name.as_bytes()) as u32)
}
