fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    restart_with_mmap_threshold();
    toolbooth::cli::main()
}

/// By default glibc keeps the memory of a large query or index for each thread that ever had one.
/// The setting that stops this is read only when a program starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn restart_with_mmap_threshold() {
    use std::env;
    use std::os::unix::process::CommandExt;
    let variables = [
        ("MALLOC_MMAP_THRESHOLD_", "1048576"),
        // Without this, glibc would give back and ask again for the memory of each large answer.
        ("MALLOC_TRIM_THRESHOLD_", "1048576"),
        // glibc removes its own variables if the program has privileges, so this marks the restart.
        ("_TOOLBOOTH_RESTARTED", "1"),
    ];
    let mut arguments = env::args_os();
    if variables.iter().all(|(name, _)| env::var_os(name).is_none())
        && let (Ok(program), Some(name)) = (env::current_exe(), arguments.next())
    {
        let _ =
            std::process::Command::new(program).arg0(name).args(arguments).envs(variables).exec();
    }
}
