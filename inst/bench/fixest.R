# A fit with clustered errors on the CPU, beside fixest::feglm() on as many threads.
# usage: Rscript fixest.R FOLDER
library(gpubase)
job <- source(system.file("bench", "glm-job.R", package = "gpubase"))$value
threads <- gpubase:::cpp_default_threads()
data <- job$data(2e6)

mean_of_three <- function(run) {
  seconds <- numeric(3)
  for (k in seq_along(seconds)) seconds[[k]] <- system.time(errors <- run())[["elapsed"]]
  list(seconds = mean(seconds), errors = errors[paste0("x", 1:10)])
}

table <- do.call(rbind, lapply(names(job$families), function(name) {
  family <- job$families[[name]]
  ours <- mean_of_three(function() {
    sqrt(diag(vcov(gpu_glm(job$formula(name), family, data, device = "cpu"), cluster = ~firm)))
  })
  theirs <- function(formula) {
    mean_of_three(function() {
      fixest::se(fixest::feglm(formula, data, family, cluster = ~firm, nthreads = threads))
    })
  }
  plain <- theirs(job$formula(name))
  # fixest is at its best with the regions as fixed effects.
  terms <- paste(c(paste0("x", 1:10), "sex", "sex:x1"), collapse = " + ")
  absorbed <- theirs(as.formula(paste(name, "~", terms, "| region")))
  data.frame(
    family = name, threads, seconds = ours$seconds, fixest_seconds = plain$seconds,
    fixest_absorbed_seconds = absorbed$seconds,
    error = signif(max(abs(ours$errors / c(plain$errors, absorbed$errors) - 1)), 1)
  )
}))
write.csv(table, file.path(commandArgs(TRUE)[[1]], "fixest.csv"), row.names = FALSE)
print(table, row.names = FALSE)
stopifnot(table$error < 1e-3)
