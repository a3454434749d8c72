#' Data of any size
#'
#' [gpu_sum()], [gpu_pvar()], [gpu_gemm()] and [gpu_glm()] take values from R's memory of any size,
#' on one device or several. [gpu_shards()] takes them to a cluster.
#'
#' @section Streaming:
#' What exceeds the device's free memory, its largest allocation or the option
#' `gpubase.memory_limit` passes through in chunks. One chunk is uploaded while the device works on
#' the one before, and what fits stays there. The limit is never passed. A sum has the same bits as
#' long as 27 MB are free. A product or fit adds in another order, so its last digits can differ.
#'
#' NUTS reads the data thousands of times, so it needs them all on one device. If they do not
#' fit it stops at once; use `device = "cpu"` then.
#'
#' Work that lasts more than two seconds shows a progress bar if the option `gpubase.progress`
#' allows, and can be interrupted.
#'
#' @section Zero copy:
#' A device that shares the host's memory, such as an integrated GPU, reads R's vectors of 64 kB and
#' more where they lie, during the call. [gpu_profile()] then shows no upload. Values that must
#' change their type are still copied, as is a product's result, and [gpu_array()] always copies.
#'
#' @section Several devices:
#' With `device = c("cuda:0", "cpu")` each device takes a share in proportion to its rate, and the
#' partial results are merged. The first call of each kind and size measures the rates on a small
#' piece of the work. Sums and products go on learning from each call. Their third call uses the
#' fastest device alone, and so do later ones unless sharing was a tenth quicker, since devices that
#' read the same memory can slow one another down.
#'
#' The shares depend on timing, so the last bits can differ from call to call. Name one device where
#' results must repeat exactly.
#' @name gpubase-large-data
#' @examples
#' x <- matrix(rnorm(1e6), 1000)
#' old <- options(gpubase.memory_limit = gpu_memory(empty = TRUE)[["in_use"]] + 6e6)
#' gpu_profile(product <- gpu_gemm(x, x, type = "float"))
#' options(old)
#'
#' devices <- union(gpu_device(), "cpu")
#' gpu_sum(x, device = devices)
NULL
