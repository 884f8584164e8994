from clinicline.tools.cli import main

main(prog_name="clinicline")
