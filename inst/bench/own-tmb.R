# A gradient of each job of own-jobs.R beside TMB's, in milliseconds. TMB's time is the lesser of
# those with its two frameworks.
# usage: Rscript own-tmb.R FOLDER
library(gpubase)
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
jobs <- source(file.path(here, "own-jobs.R"))$value
frameworks <- c("CppAD", "TMBad")
for (framework in frameworks) {
  source_file <- file.path(tempdir(), paste0(framework, ".cpp"))
  file.copy(file.path(here, "peers", "own_jobs_tmb.cpp"), source_file)
  TMB::compile(source_file, "-O2 -march=native", framework = framework)
  dyn.load(TMB::dynlib(file.path(tempdir(), framework)))
}

# Each call is at a new point, since TMB keeps the values of its last one.
time_gradient <- function(gradient, par) {
  1000 * gpubase:::time_calls(function() gradient(par + runif(length(par), 0, 0.01)))$seconds
}

measure <- function(name, rows) {
  set.seed(1)
  job <- jobs[[name]](rows)
  given <- job$arguments
  data <- list(
    job = match(name, names(jobs)), x = given$x, y = given[[2]], died = c(numeric(), given$died)
  )
  slope <- gpu_gradient(job$fn)
  ours <- function(par) do.call(slope, c(list(par), given))
  tmb <- vapply(frameworks, FUN.VALUE = 0, function(framework) {
    theirs <- TMB::MakeADFun(data, list(p = job$par), DLL = framework, silent = TRUE)$gr
    stopifnot(all.equal(c(theirs(job$par)), ours(job$par)))
    time_gradient(theirs, job$par)
  })
  ms <- signif(c(time_gradient(ours, job$par), min(tmb)), 3)
  data.frame(job = name, rows, gpubase = ms[[1]], tmb = ms[[2]])
}

cases <- expand.grid(name = names(jobs), rows = c(20000L, 200000L), stringsAsFactors = FALSE)
table <- do.call(rbind, Map(measure, cases$name, cases$rows))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "own-tmb.csv"), row.names = FALSE)
print(table, row.names = FALSE)
