fn main() {
    seqwave::main()
}
