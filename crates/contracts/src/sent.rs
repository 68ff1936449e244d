//! What the serializers of a format accept from a writer beyond the plain form of each type.

use seamcheck_model::contract::Type;
use seamcheck_model::words::is_among;
use seamcheck_model::{Cause, Doubt, Shape};

/// Makes unknown each part of a payload that the format of the contract at `path` does not take at face value.
pub fn as_taken(path: &str, contract: &Type, sent: &mut Shape) {
    let is_special = match path.rsplit('.').next().unwrap_or("").to_ascii_lowercase().as_str() {
        "avsc" => names_branch,
        // It leaves the field unset.
        "proto" => |_: &Type, sent: &Shape| *sent == Shape::Null,
        _ => return,
    };
    forget(contract, sent, is_special);
}

/// Avro's writers take `{"string": "a"}` and `("Place", {…})` for the branch of a union that has that name.
fn names_branch(declared: &Type, sent: &Shape) -> bool {
    let Type::OneOf(arms) = declared else { return false };
    let has = |arm: &Type, key: &str| match arm {
        Type::Record { members, .. } => members.iter().any(|member| member.name == key),
        _ => false,
    };
    match sent {
        Shape::List(_) => !arms.iter().any(|arm| matches!(arm, Type::List(_))),
        Shape::Record { keys, .. } if let [key] = &keys[..] => {
            let is_name = key.name.contains('.')
                || key.name.starts_with(char::is_uppercase)
                || is_among(&key.name, "boolean int long float double bytes string array map");
            is_name && !arms.iter().any(|arm| has(arm, &key.name))
        }
        _ => false,
    }
}

fn forget(declared: &Type, sent: &mut Shape, is_special: fn(&Type, &Shape) -> bool) {
    if is_special(declared, sent) {
        *sent = Shape::Unknown(Doubt::new(Cause::Open, "the serializer gives this a meaning of its own"));
        return;
    }
    match (declared, sent) {
        (_, Shape::Either(branches)) => branches.iter_mut().for_each(|one| forget(declared, one, is_special)),
        (Type::OneOf(arms), sent) => arms.iter().for_each(|arm| forget(arm, sent, is_special)),
        (Type::List(item), Shape::List(sent)) => forget(item, sent, is_special),
        (Type::Record { members, .. }, Shape::Record { keys, .. }) => {
            for key in keys {
                if let Some(member) = members.iter().find(|member| member.name == key.name) {
                    forget(&member.value, &mut key.value, is_special);
                }
            }
        }
        _ => {}
    }
}
