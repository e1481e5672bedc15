from mainspring_starters.cli import main

main(prog_name="mainspring")
