//! The old name and the new, and how each is found in a field's path and in a text.

use std::ops::Range;

use seamcheck_model::Name;

pub(crate) struct Names {
    pub old: Name,
    pub new: Name,
    /// They are names of a column, and not of a key or an argument.
    pub is_column: bool,
}

pub(super) fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// `items[].` and `sku`, for `items[].sku`.
pub(crate) fn split(field: &str) -> (&str, &str) {
    let field = field.trim_end_matches("[]");
    field.split_at(field.rfind('.').map_or(0, |dot| dot + 1))
}

/// Where `text` has `word` as a whole. Django joins the words of a lookup with `__`.
pub(super) fn occurrences(text: &str, word: &str, ignores_case: bool) -> Vec<Range<usize>> {
    let (text, word) =
        if ignores_case { (text.to_ascii_lowercase(), word.to_ascii_lowercase()) } else { (text.into(), word.into()) };
    let is_whole = |at: &Range<usize>| {
        let (before, after) = (&text[..at.start], &text[at.end..]);
        (!before.ends_with(is_name_part) || before.ends_with("__"))
            && (!after.starts_with(is_name_part) || after.starts_with("__"))
    };
    text.match_indices(&word).map(|(at, _)| at..at + word.len()).filter(is_whole).collect()
}

impl Names {
    fn is_same(&self, a: &str, b: &str) -> bool {
        a == b || self.is_column && a.eq_ignore_ascii_case(b)
    }

    /// The two names of Django's field, if the column is that of a foreign key.
    pub fn of_foreign_key(&self) -> Option<(&str, &str)> {
        self.old.strip_suffix("_id").zip(self.new.strip_suffix("_id")).filter(|_| self.is_column)
    }

    pub fn ends_in_old(&self, field: &str) -> bool {
        self.is_same(split(field).1, &self.old)
    }

    pub fn ends_in_new(&self, field: &str) -> bool {
        self.is_same(split(field).1, &self.new)
    }

    /// Whether it is the old name, or lies beneath it.
    pub fn has_old(&self, field: &str) -> bool {
        field.split('.').any(|part| self.ends_in_old(part))
    }

    pub fn is_beneath_new(&self, field: &str) -> bool {
        split(field).0.split('.').any(|part| self.ends_in_new(part))
    }

    /// Whether `after` is what a field that was called `before` is called now, changed or not.
    pub fn may_become(&self, before: &str, after: &str) -> bool {
        let fits = |(old, new): (&str, &str)| self.is_same(old, new) || self.ends_in_old(old) && self.ends_in_new(new);
        before.split('.').count() == after.split('.').count() && before.split('.').zip(after.split('.')).all(fits)
    }

    pub fn is_changed(&self, before: &str, after: &str) -> bool {
        !self.is_same(before, after) && self.may_become(before, after)
    }
}
