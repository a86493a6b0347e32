module subject

go 1.12
