//! Long flags with one dash, which clap would read as runs of short ones.

use std::ffi::OsString;

/// Turns `-query` into `--query`. Unknown flags change too, so that clap refuses them by name.
pub fn double_the_dashes(command: &clap::Command, arguments: &mut [OsString]) {
    let is_long = |name: &str| command.get_arguments().any(|arg| arg.get_long() == Some(name));
    for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
        let name = argument.to_str().and_then(|text| text.strip_prefix('-'));
        let name = name.filter(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()));
        if let Some(name) = name.filter(|name| name.len() > 1 || is_long(name)) {
            *argument = format!("--{name}").into();
        }
    }
}
