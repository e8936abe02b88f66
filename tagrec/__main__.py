from tagrec.cli import main

main()
