# Whole programs on 2,000 elements, under gpu_accelerate() and in base R, as the mean of a loop.
# usage: Rscript small-programs.R FOLDER [DEVICE ...]    where the default is cpu
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
devices <- commandArgs(TRUE)[-1]
if (length(devices) == 0) devices <- "cpu"
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))

sets <- c(tuned = "programs.R", held_out = "programs-held-out.R")
programs_in <- function(parent) {
  unlist(recursive = FALSE, lapply(sets, function(file) {
    source(file.path(here, file), new.env(parent = parent))$value
  }))
}
programs <- programs_in(globalenv())
# Base R's side must not meet our masks.
unmasked <- programs_in(asNamespace("stats"))

# Reading the result makes a device finish.
numbers_of <- function(result) {
  if (is.list(result)) unlist(lapply(result, numbers_of), use.names = FALSE) else as.vector(result)
}

measure <- function(run, inputs, seconds = 0.25) {
  once <- function() numbers_of(do.call(run, inputs))
  # R compiles a function at its second call.
  for (turn in 1:3) values <- once()
  count <- 0
  start <- gpubase:::cpp_seconds()
  while ((spent <- gpubase:::cpp_seconds() - start) < seconds) {
    once()
    count <- count + 1
  }
  list(ms = 1000 * spent / count, values = values)
}

table <- do.call(rbind, Map(names(programs), programs, f = function(name, program) {
  set.seed(1)
  inputs <- program$data(2000)
  plain <- measure(unmasked[[name]]$run, inputs)
  times <- vapply(devices, function(device) {
    ours <- measure(gpu_accelerate(program$run), lapply(inputs, gpu_array, device = device))
    stopifnot(all.equal(ours$values, plain$values, tolerance = 1e-6))
    ours$ms
  }, 0)
  data.frame(
    set = sub("[.].*", "", name), program = sub(".*[.]", "", name), device = devices,
    ms = signif(times, 3), base_ms = signif(plain$ms, 3), speed = signif(plain$ms / times, 3)
  )
}))
write.csv(table, file.path(folder, "small-programs.csv"), row.names = FALSE)
print(table, row.names = FALSE)
cat("\nThe geometric mean of the speed, where base R's is 1:\n")
print(signif(exp(tapply(log(table$speed), table[c("set", "device")], mean)), 2))
