#' Data that stay on a cluster's workers
#'
#' Calls `load(part)` for each part on the workers of a cluster, and leaves the results there.
#' [gpu_sum()], [gpu_pvar()] and [gpu_glm()] take the shards in place of the joined data. Each
#' worker computes on its own device, and only partial results travel.
#'
#' The parts are dealt to the workers in turn. Workers on one host take its GPUs in turn and share
#' its cores, unless they have `GPUBASE_DEVICE` or the option `gpubase.threads` set. A function's
#' `device` argument applies on every worker. Each worker needs this version of gpubase.
#'
#' If `load` gives data frames or lists, `shards$name` stands for that element of each. If a worker
#' dies, every call that needs it is an error that names its parts. Nothing is computed from the
#' rest.
#'
#' The workers free the data on `close(shards)`, or at the next call after R has collected the
#' shards. Shards cannot be saved, but fits from them can.
#'
#' @section Fits:
#' A fit is by maximum likelihood or by `method = "bayes"`, but never by NUTS. It is that of the
#' data frames joined by `rbind()`: factors get the levels of all parts. Each column must be of one
#' kind in all parts, unless it is numbers.
#'
#' A formula's terms, and `weights`, `offset` and `subset`, must give each row's value from that row
#' alone. They may use the columns, single values, arithmetic, comparisons, functions such as
#' `log()`, `ifelse()` and `pmin()`, `%in%`, `factor()`, `relevel()`, `cut()` with given breaks,
#' `poly()` with `raw = TRUE`, and `scale()` with given numbers. Any other term, such as `poly(x,
#' 2)`, `scale(x)` or `x - mean(x)`, is refused by name.
#'
#' The fit holds no rows. It always has [summary()], [vcov()] and [predict()] with `newdata`, and a
#' maximum has [logLik()]. While the shards are open, the workers also give a maximum its residuals,
#' fitted values, robust errors, `anova()` and profile intervals, and a posterior its `loo::loo()`.
#' Clustered errors, the bootstrap and [gpu_effects()] need the rows in this R.
#'
#' @param cluster A cluster for the package parallel, such as one from [parallel::makeCluster()],
#'   `parallelly::makeClusterPSOCK()` or `mirai::make_cluster()`.
#' @param parts A vector or list with an element for each part, such as file names.
#' @param load A function of one part. As in [parallel::parLapply()], it takes its environment
#'   along, but not the global one. It may return a [gpu_array()], which then stays on the worker's
#'   device.
#' @param con Shards.
#' @param ... Not used.
#' @return An object of class `gpu_shards`.
#' @seealso [gpubase-large-data]
#' @export
#' @examples
#' cluster <- parallel::makeCluster(2)
#' shards <- gpu_shards(cluster, 1:4, function(part) {
#'   set.seed(part)
#'   dose <- runif(1000)
#'   data.frame(site = letters[part], dose, cured = rbinom(1000, 1, plogis(2 * dose - 1)))
#' })
#' shards
#' gpu_sum(shards$cured)
#' coef(gpu_glm(cured ~ dose + site, binomial, shards))
#' parallel::stopCluster(cluster)
gpu_shards <- function(cluster, parts, load) {
  check_shard_arguments(cluster, parts, load)
  worker <- rep_len(seq_along(cluster), length(parts))
  store <- list2env(parent = emptyenv(), list(
    id = paste(Sys.getpid(), next_tag(), cpp_seconds()), process = Sys.getpid(),
    nodes = lapply(unique(worker), function(i) cluster[[i]]), labels = part_labels(parts),
    worker = worker
  ))
  reg.finalizer(store, abandon_shards)
  shards <- structure(list(), store = store, path = character(), class = "gpu_shards")

  hosts <- unlist(ask_workers(shards, "host_name", getNamespaceVersion("gpubase")))
  parts <- setNames(as.list(parts), store$labels)
  own <- lapply(seq_along(hosts), function(i) {
    is_near <- hosts == hosts[[i]]
    list(parts[worker == i], sum(is_near[seq_len(i)]), sum(is_near))
  })
  loaded <- ask_workers(shards, "load_parts", store$id, load, each = own)
  store$devices <- vapply(loaded, `[[`, "", "device")
  store$rows <- vapply(loaded, `[[`, 0, "rows")
  store$names <- Reduce(intersect, do.call(c, lapply(loaded, `[[`, "names")))
  shards
}

check_shard_arguments <- function(cluster, parts, load) {
  if (missing(cluster) || missing(parts) || missing(load)) {
    stop_input("`gpu_shards()` needs `cluster`, `parts` and `load`.")
  }
  if (!inherits(cluster, "cluster") || length(cluster) == 0) {
    stop_must_be("cluster", "a cluster, as from `parallel::makeCluster()`", cluster)
  }
  if (anyDuplicated(unclass(cluster))) stop_input("`cluster` has one of its workers twice.")
  if (!(is.atomic(parts) || is.list(parts)) || length(parts) == 0) {
    stop_must_be("parts", "a vector or list with an element for each part", parts)
  }
  if (!is.function(load)) stop_must_be("load", "a function", load)
}

part_labels <- function(parts) {
  labels <- names(parts) %||% as.character(if (is.atomic(parts)) parts else seq_along(parts))
  make.unique(ifelse(is.na(labels) | labels == "", as.character(seq_along(parts)), labels))
}

is_shards <- function(x) {
  any(oldClass(x) == "gpu_shards")
}

store_of <- function(shards) {
  attr(shards, "store")
}

# What a worker needs to find its parts.
reference_to <- function(shards) {
  list(id = store_of(shards)$id, path = attr(shards, "path"))
}

#' @export
`[[.gpu_shards` <- function(x, i, ...) {
  if (!is_one_string(i)) stop_must_be("i", "one name", i)
  if (length(attr(x, "path")) == 0 && !i %in% store_of(x)$names) {
    stop_input("Not every part has an element `", i, "`.")
  }
  structure(x, path = c(attr(x, "path"), i))
}

#' @export
`$.gpu_shards` <- function(x, name) {
  x[[name]]
}

stop_on_shards <- function() {
  stop_input(
    "Shards go only to `gpu_sum()`, `gpu_pvar()` and the functions that fit models. Compute or ",
    "change anything else in `load`."
  )
}

#' @export
Ops.gpu_shards <- function(e1, e2) stop_on_shards()

#' @export
Math.gpu_shards <- function(x, ...) stop_on_shards()

#' @export
Summary.gpu_shards <- function(..., na.rm = FALSE) stop_on_shards()

#' @export
mean.gpu_shards <- function(x, ...) stop_on_shards()

#' @export
`$<-.gpu_shards` <- function(x, name, value) stop_on_shards() # nolint: object_name_linter.

#' @export
print.gpu_shards <- function(x, ...) {
  store <- store_of(x)
  path <- paste0("$", attr(x, "path"), collapse = "", recycle0 = TRUE)
  cat("<gpu_shards", path, ": ", length(store$labels), " parts>\n", sep = "")
  print(row.names = FALSE, data.frame(
    worker = seq_along(store$devices), device = store$devices, rows = whole_number(store$rows),
    parts = vapply(split(store$labels, store$worker), toString, "", width = 40)
  ))
  if (path == "" && length(store$names) > 0) writeLines(paste("Each has", name_list(store$names)))
  invisible(x)
}

#' @rdname gpu_shards
#' @export
close.gpu_shards <- function(con, ...) {
  store <- store_of(con)
  if (is.null(store$problem)) ask_workers(con, "forget_parts", store$id)
  store$problem <- store$problem %||% list(kind = "input", message = "The shards have been closed.")
  invisible()
}
