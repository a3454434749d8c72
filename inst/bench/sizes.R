# Five kinds of work across sizes, beside base R.
# usage: Rscript sizes.R FOLDER [DEVICE ...]
source(system.file("bench", "sizes-job.R", package = "gpubase"))
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- "cuda:0"
set.seed(1)
table <- time_sizes(10^(3:8), union(devices, "cpu"))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "sizes.csv"), row.names = FALSE)
print(table, row.names = FALSE)
stopifnot(table$error < ifelse(table$data == "float", 1e-4, 1e-12))
