fn main() -> std::process::ExitCode {
    toolbooth::cli::main()
}
