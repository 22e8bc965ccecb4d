"""From files to arrays and cells. Each reader names the file and place of any fault."""
