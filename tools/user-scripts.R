# Runs the README's example and the whole programs of the tests, as a user's script would.
# usage: Rscript tools/user-scripts.R DEVICE    in the project's root
suppressPackageStartupMessages(library(gpubase))
device <- commandArgs(trailingOnly = TRUE)
invisible(gpu_device(device))

readme <- readLines("README.md", encoding = "UTF-8")
first <- match("```r", readme)
example <- parse(text = readme[first + seq_len(match("```", readme[-seq_len(first)]) - 1)])
stopifnot(length(example) > 1)
shown <- utils::capture.output(source(exprs = example, local = new.env(), print.eval = TRUE))
cat("On ", device, ", the README's example printed ", length(shown), " lines.\n", sep = "")

options(warn = 2)
files <- dir("tests/testthat/programs", full.names = TRUE)
programs <- do.call(c, lapply(files, function(file) source(file)$value))
run <- function(program, wrap) {
  set.seed(1)
  do.call(program, lapply(lapply(formals(program), eval), wrap))
}
on_host <- function(x) rapply(list(x), gpubase:::to_host, "gpu_array", how = "replace")[[1]]
differences <- unlist(lapply(programs, function(program) {
  expected <- run(program, identity)
  forms <- list(plain = program, accelerated = gpu_accelerate(program))
  verdicts <- lapply(forms, function(form) all.equal(expected, on_host(run(form, gpu_array))))
  Filter(Negate(isTRUE), verdicts)
}))
if (length(differences) > 0) stop(paste0(names(differences), ": ", differences, "\n"))
cat("On ", device, ", ", length(programs), " programs gave plain R's results.\n", sep = "")
