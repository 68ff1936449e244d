//! The version that comes after a series' last.

/// A time, in the two forms that names of migrations have it in.
#[derive(Clone, Copy)]
pub struct Moment {
    /// As in 20240415093000.
    digits: u64,
    seconds: u64,
}

impl Moment {
    /// `digits` is the time in UTC as YYYYMMDDhhmmss, and `seconds` the same time since 1970.
    pub fn new(digits: u64, seconds: u64) -> Moment {
        Moment { digits, seconds }
    }

    pub(super) fn digits(self) -> Vec<char> {
        self.digits.to_string().chars().collect()
    }

    pub(super) fn milliseconds(self) -> u64 {
        self.seconds * 1000
    }
}

/// The start of a name up to the end of its version, and the rest: `V1.2` and `__orders.sql`.
pub(super) fn split(name: &str) -> (&str, &str) {
    let start = name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len());
    let mut end = start;
    for part in name[start..].split_inclusive(['_', '-', '.', 'T']) {
        let digits = part.trim_end_matches(['_', '-', '.', 'T']);
        let length = digits.find(|c: char| !c.is_ascii_digit()).unwrap_or(digits.len());
        let at = part.as_ptr() as usize - name.as_ptr() as usize;
        if length > 0 && (length == digits.len() || at == start) {
            end = at + length;
        }
        if length == 0 || length < digits.len() {
            break;
        }
    }
    name.split_at(end)
}

/// A version that is a time becomes `now`, and any other is counted up. Its other characters stay.
pub(super) fn next(version: &str, now: Moment) -> String {
    let digits = String::from_iter(version.chars().filter(char::is_ascii_digit));
    let is_date = digits.len() >= 8 && digits.starts_with("20") && ("01"..="12").contains(&&digits[4..6]);
    let today = match digits.len() {
        length if is_date => format!("{:0<length$.length$}", now.digits.to_string()),
        10 if digits.starts_with('1') => now.seconds.to_string(),
        13 if digits.starts_with('1') => now.milliseconds().to_string(),
        _ => String::new(),
    };
    if today.len() == digits.len() && today > digits {
        let mut today = today.chars();
        return version.chars().map(|c| if c.is_ascii_digit() { today.next().unwrap_or(c) } else { c }).collect();
    }
    let stem = version.trim_end_matches(|c: char| c.is_ascii_digit());
    let last = &version[stem.len()..];
    format!("{stem}{:0width$}", last.parse::<u128>().unwrap_or(0).saturating_add(1), width = last.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_followed_in_its_own_form() {
        let now = Moment::new(20300405060708, 1901599628);
        for (name, wanted) in [
            ("009_orders.sql", "010"),
            ("9_2fa.sql", "10"),
            ("V1.9__orders.sql", "V1.10"),
            ("V2_1__orders.sql", "V2_2"),
            ("20240105120000_orders.sql", "20300405060708"),
            ("2024-01-05-orders.sql", "2030-04-05"),
            ("20310105120000_ahead.sql", "20310105120001"),
            ("1700000000000-Orders.ts", "1901599628000"),
        ] {
            assert_eq!(next(split(name).0, now), wanted, "{name}");
        }
    }
}
