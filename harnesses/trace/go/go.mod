module bridgetrace

go 1.18
