fn main() -> std::process::ExitCode {
    gpushim::main()
}
