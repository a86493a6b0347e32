//! Names as rows of words.

/// `["load", "user", "id"]` for `load_user_id`, `loadUserID` and `load-user-id`.
pub fn parts(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), '_');
    for letter in name.chars() {
        if letter.is_alphanumeric() {
            match words.last_mut() {
                Some(word) if previous.is_alphanumeric() && !(previous.is_lowercase() && letter.is_uppercase()) => {
                    word.extend(letter.to_lowercase())
                }
                _ => words.push(letter.to_lowercase().collect()),
            }
        }
        previous = letter;
    }
    words
}

pub fn camel_case(words: &[String]) -> String {
    let mut name = words.first().cloned().unwrap_or_default();
    for word in words.iter().skip(1) {
        let mut letters = word.chars();
        name.extend(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters));
    }
    name
}
