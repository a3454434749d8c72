# Lints all R code, and checks that the generated files are up to date. gpubase must be installed.
library(lintr)
library(testthat)
for (helper in Sys.glob("tests/testthat/helper-*.R")) sys.source(helper, globalenv())

files <- dir(
  c("R", "tests", "tools", "inst", "vignettes"), "[.]R(md)?$", full.names = TRUE, recursive = TRUE
)
lint_each <- function(files) parallel::mclapply(files, lint, mc.cores = parallel::detectCores())
assigned_in <- function(files) {
  unlist(lapply(files, function(file) {
    lapply(parse(file), function(call) if (is.call(call) && call[[1]] == "<-") deparse(call[[2]]))
  }))
}

suites <- Sys.glob("tests/testthat/generated/*.R")
by_file <- lint_each(setdiff(files, c("R/RcppExports.R", suites)))
# The files of a generated suite use each other's names, and attach gpubase.
known <- c(assigned_in(suites), getNamespaceExports("gpubase"))
stand_ins <- sapply(known, function(name) function(...) NULL)
attach(stand_ins, name = "suites", warn.conflicts = FALSE)
by_file <- c(by_file, lint_each(suites))
invisible(detach("suites"))
stopifnot(vapply(by_file, inherits, NA, "lints"))
lints <- unlist(by_file, recursive = FALSE)
for (lint in lints) print(lint)

# R lets a later file's function replace an earlier one of the same name without a word.
assigned <- assigned_in(Sys.glob("R/*.R"))
twice <- assigned[duplicated(assigned)]
if (length(twice) > 0) message("Defined twice: ", toString(twice))

copy <- file.path(tempdir(), "gpubase")
dir.create(copy)
sources <- c("DESCRIPTION", "NAMESPACE", "R", "src", "man", "inst")
invisible(file.copy(sources, copy, recursive = TRUE))
Rcpp::compileAttributes(copy)
suppressMessages(roxygen2::roxygenise(copy, load_code = "installed"))
generated <- c(
  "NAMESPACE", "R/RcppExports.R", "src/RcppExports.cpp",
  file.path("man", dir(file.path(copy, "man")))
)
is_current <- tools::md5sum(generated) == tools::md5sum(file.path(copy, generated))
stale <- generated[!is_current %in% TRUE]
# Another version of roxygen2 words the pages differently.
if (packageVersion("roxygen2") != read.dcf("DESCRIPTION", "RoxygenNote")[[1]]) stale <- character()
if (length(stale) > 0) message("Out of date (see docs/contributing.md): ", toString(stale))

quit(status = as.integer(length(lints) + length(twice) + length(stale) > 0))
