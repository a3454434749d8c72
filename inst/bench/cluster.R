# What an iteration of a fit on shards sends, and how long it takes, with 1 to 8 local workers.
# usage: Rscript cluster.R FOLDER
bench <- source(system.file("bench", "measure.R", package = "gpubase"))$value
package <- asNamespace("gpubase")
seen <- new.env()

# The sizes are those of each message as a socket cluster serialises it.
count_bytes <- function(way, message) {
  seen[[way]] <- seen[[way]] + length(serialize(message, NULL))
}

begin_trip <- function() {
  seen$sent <- seen$received <- 0
  seen$start <- package$cpp_seconds()
}

end_trip <- function(task, arguments) {
  ms <- 1000 * (package$cpp_seconds() - seen$start)
  is_iteration <- task == "answer_query" && length(arguments[[2]][[2]]) > 0
  seen$trips <- rbind(seen$trips, c(is_iteration, seen$sent, seen$received, ms))
}

spy <- function(name, where, entry = NULL, exit = NULL) {
  invisible(suppressMessages(trace(name, entry, exit, print = FALSE, where = asNamespace(where))))
}
spy("sendData.SOCKnode", "parallel", quote(count_bytes("sent", data)))
spy("recvData.SOCKnode", "parallel", exit = quote(count_bytes("received", returnValue())))
spy("exchange", "gpubase", quote(begin_trip()), quote(end_trip(task, arguments)))

# So few rows that the time is the cluster's own.
load_part <- function(columns) {
  x <- matrix(rnorm(500 * columns), 500)
  list(x = x, y = as.double(x[, 1] + rlogis(500) > 0))
}

cost <- function(cluster, columns) {
  shards <- gpu_shards(cluster, rep(columns, length(cluster)), load_part)
  seen$trips <- NULL
  fits <- replicate(20, gpu_logit_fit(shards$x, shards$y, device = "cpu")$converged)
  stopifnot(fits)
  is_iteration <- seen$trips[, 1] == 1
  each <- apply(seen$trips[is_iteration, -1], 2, median)
  data.frame(
    workers = length(cluster), coefficients = columns + 1, bytes_sent = each[[1]],
    bytes_received = each[[2]], ms = signif(each[[3]], 2),
    iteration_trips = sum(is_iteration) / length(fits),
    other_trips = sum(!is_iteration) / length(fits)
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
