# Whole calls of the jobs in multilevel-job.R, by the least ESS over all parameters. Each device has
# a first call and then a later one. Then `crossed` by gpu_sample(), and a short run with ten times
# the rows and levels, for the time of its passes.
# usage: Rscript multilevel.R FOLDER [DEVICE ...]
source(system.file("bench", "multilevel-job.R", package = "gpubase"))
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- c("cuda:0", "opencl:0")

table <- do.call(rbind, lapply(c("crossed", "slopes"), function(name) {
  job <- multilevel_job(name)
  rbind(
    do.call(rbind, lapply(rep(devices, each = 2), time_multilevel, job = job)),
    time_multilevel(job, devices[[1]], precision = "mixed")
  )
}))
by_hand <- time_multilevel(multilevel_job("crossed"), devices[[1]], sample = sample_by_hand)
by_hand$job <- "crossed, by hand"
large <- suppressWarnings(
  time_multilevel(multilevel_job("crossed", 10), devices[[1]], warmup = 100, draws = 50)
)
file <- file.path(commandArgs(TRUE)[[1]], "multilevel.csv")
write.csv(rbind(table, by_hand, large), file, row.names = FALSE)
stopifnot(table$has_mixed)
