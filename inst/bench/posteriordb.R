# gpu_sample() beside the reference draws of posteriordb. A z is a difference in
# Monte Carlo errors of both runs together. DATA is a folder with that project's data as JSON, and
# with a reference.csv of `posterior`, `par`, `mean`, `sd`, `mcse_mean` and `mcse_sd`.
# usage: Rscript posteriordb.R FOLDER DATA
library(gpubase)
folder <- commandArgs(TRUE)[[1]]
data_folder <- commandArgs(TRUE)[[2]]
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
models <- source(file.path(here, "posteriordb-models.R"))$value
references <- read.csv(file.path(data_folder, "reference.csv"))

compare <- function(name) {
  file <- file.path(data_folder, paste0(models[[name]]$data, ".json"))
  model <- models[[name]]$make(jsonlite::read_json(file, simplifyVector = TRUE))
  seconds <- system.time(fit <- suppressWarnings(
    gpu_sample(
      model$par, model$fn, lower = model$lower, upper = model$upper, draws = 5000,
      adapt_delta = 0.99, seed = 1
    )
  ))[["elapsed"]]
  reported <- aperm(apply(as.array(fit), 1:2, model$reported), c(2, 3, 1))
  ours <- posterior::summarise_draws(reported, "mean", "sd", "mcse_mean", "mcse_sd", "rhat")
  ours[-1] <- lapply(ours[-1], as.double)
  theirs <- references[references$posterior == name, ]
  theirs <- theirs[match(ours$variable, theirs$par), ]
  largest_z <- function(what) {
    errors <- paste0("mcse_", what)
    max(abs(ours[[what]] - theirs[[what]]) / sqrt(ours[[errors]]^2 + theirs[[errors]]^2))
  }
  is_nuts <- fit$algorithm == "nuts"
  data.frame(
    posterior = name, parameters = nrow(ours), algorithm = fit$algorithm,
    derivatives = fit$derivatives, seconds = signif(seconds, 2),
    z_mean = round(largest_z("mean"), 1), z_sd = round(largest_z("sd"), 1),
    rhat = round(max(ours$rhat), 3),
    divergent = if (is_nuts) sum(fit$sampler[, , "divergent__"]) else 0
  )
}

table <- do.call(rbind, lapply(unique(references$posterior), compare))
write.csv(table, file.path(folder, "posteriordb.csv"), row.names = FALSE)
print(table, row.names = FALSE, width = 150)
stopifnot(table$z_mean < 4, table$z_sd < 4)
