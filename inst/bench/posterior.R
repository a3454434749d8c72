# NUTS on every device beside NumPyro.
folder <- commandArgs(TRUE)[[1]]
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "posterior-job.R"))
data <- make_job(250000)

writeBin(unlist(data[-1], use.names = FALSE), file.path(tempdir(), "x"))
writeBin(data$y, file.path(tempdir(), "y"))
peer <- read.csv(
  text = system2(
    "python3", shQuote(c(file.path(here, "peers", "nuts.py"), tempdir())), stdout = TRUE
  )
)
runs <- Map(peer$run, peer$seconds, f = function(name, seconds) {
  draws <- readBin(file.path(tempdir(), name), "double", 4000 * 21)
  list(seconds = seconds, draws = array(draws, c(1000, 4, 21)))
})

for (device in c("cuda:0", "opencl:0", "cpu")) {
  # The first new R fills the kernel cache.
  if (device != "cpu") {
    runs[[paste(device, "first call")]] <- replicate(
      2, callr::r(sample_job, list(data, device)), FALSE
    )[[2]]
  }
  later <- replicate(if (device == "cpu") 1 else 4, sample_job(data, device), FALSE)
  if (length(later) > 1) later <- later[-1]
  runs[[device]] <- later[[order(vapply(later, `[[`, 0, "seconds"))[[ceiling(length(later) / 2)]]]]
}
table <- do.call(rbind, Map(score, names(runs), runs, list(data)))

large <- make_job(2500000)
table <- rbind(table, score("cuda:0", sample_job(large, "cuda:0"), large))
write.csv(table, file.path(folder, "posterior.csv"), row.names = FALSE)
print(table, row.names = FALSE)
