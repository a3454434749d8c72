# Whole calls of the jobs in multilevel-job.R, by the least ESS over all parameters.
# usage: Rscript multilevel.R FOLDER [DEVICE ...]
source(system.file("bench", "multilevel-job.R", package = "gpubase"))
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- c("cuda:0", "opencl:0")

table <- do.call(rbind, lapply(c("crossed", "slopes"), function(name) {
  job <- multilevel_job(name)
  print(cbind(job = name, do.call(rbind, lapply(devices, time_multilevel, job = job))))
}))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "multilevel.csv"), row.names = FALSE)
stopifnot(table$rhat < 1.01)
