# Runs one suite of generated cases as a user's script would: in a fresh R, and without testthat.
# usage: Rscript run.R SUITE [device=cpu] [seed=1] [cases=N] [only=NUMBER]
#
# SUITE.R, beside this file, defines `quick_cases`, the number that CI runs, and `try_case(number)`.
# That draws a case and returns a description of each fault, with code that repeats it. It returns
# character() if all is well, and NULL if the case needs a package that this R lacks.

local({
  words <- commandArgs(trailingOnly = TRUE)
  setting <- function(name, default) {
    given <- words[startsWith(words, paste0(name, "="))]
    if (length(given) > 0) utils::type.convert(sub(".*=", "", given), as.is = TRUE) else default
  }
  script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  suppressPackageStartupMessages(library(gpubase))
  gpu_device(setting("device", "cpu"))
  source(file.path(dirname(script), paste0(words[[1]], ".R")), chdir = TRUE)

  seed <- setting("seed", 1)
  outcome <- function(number) {
    # A case depends on its seed and number alone, so that `only` can repeat it.
    set.seed((seed * 1000003 + number) %% .Machine$integer.max)
    faults <- tryCatch(
      globalenv()$try_case(number),
      error = function(error) paste("The case itself failed:", conditionMessage(error))
    )
    cat(sprintf("%s seed=%d only=%d\n%s\n\n", words[[1]], seed, number, faults), sep = "")
    if (is.null(faults)) "skipped" else if (length(faults) > 0) "failed" else "passed"
  }
  numbers <- setting("only", seq_len(setting("cases", globalenv()$quick_cases)))
  tally <- table(factor(vapply(numbers, outcome, ""), c("passed", "failed", "skipped")))
  writeLines(paste0(words[[1]], ": ", toString(paste(tally, names(tally)))))
  quit(status = as.integer(tally[["failed"]] > 0 || tally[["passed"]] == 0))
})
