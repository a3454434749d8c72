# What a fit on shards sends, and how long a round trip takes, with 1 to 8 local workers.
# usage: Rscript cluster.R FOLDER
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value
package <- asNamespace("gpubase")
log <- NULL

# The sizes are those of each message as a socket cluster serialises it.
note <- function(way, message) {
  log[[way]] <<- c(log[[way]], length(serialize(message, NULL)))
}
suppressMessages({
  trace("sendData.SOCKnode", bquote(.(note)("sent", data)), where = asNamespace("parallel"), print = FALSE)
  trace(
    "recvData.SOCKnode", exit = bquote(.(note)("received", returnValue())),
    where = asNamespace("parallel"), print = FALSE
  )
})

# So few rows that the time is the cluster's own.
load <- function(columns) {
  x <- matrix(rnorm(2000 * columns), 2000)
  list(x = x, y = as.double(x[, 1] + rlogis(2000) > 0))
}

cost <- function(cluster, columns) {
  workers <- length(cluster)
  shards <- gpu_shards(cluster, rep(columns, workers), load)
  fit_with <- function(steps) {
    run <- function() suppressWarnings(gpu_logit_fit(shards$x, shards$y, maxit = steps, device = "cpu"))
    seconds <- package$time_calls(run)$seconds
    log <<- list()
    stopifnot(run()$iter == steps)
    c(trips = length(log$sent) / workers, sent = sum(log$sent), received = sum(log$received), ms = 1000 * seconds)
  }
  short <- fit_with(1)
  each <- (fit_with(3) - short) / 2
  data.frame(
    workers, coefficients = columns + 1, round_trips = each[["trips"]], bytes_sent = each[["sent"]],
    bytes_received = each[["received"]], ms = signif(each[["ms"]], 2),
    other_round_trips = short[["trips"]] - each[["trips"]]
  )
}

# Without this, Linux holds back the end of some messages for 40 ms.
options(socketOptions = "no-delay")
no_delay <- c("-e", shQuote("options(socketOptions = 'no-delay')"))
table <- do.call(rbind, lapply(c(1, 2, 4, 8), function(workers) {
  cluster <- parallel::makeCluster(workers, rscript_args = no_delay)
  on.exit(parallel::stopCluster(cluster))
  rbind(cost(cluster, 20), cost(cluster, 100))
}))
bench$write_table(table, "cluster")
