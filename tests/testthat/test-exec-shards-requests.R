# A kind of cluster that has no sockets, as mirai's: its one node works in this process.
local_node <- function() {
  node <- structure(new.env(), class = "local_node")
  parallel <- asNamespace("parallel")
  registerS3method("sendData", "local_node", envir = parallel, function(node, data) {
    request <- unserialize(serialize(data$data, NULL))
    node$replies <- c(node$replies, list(do.call(request$fun, request$args, quote = TRUE)))
  })
  registerS3method("recvData", "local_node", envir = parallel, function(node) {
    on.exit(node$replies <- node$replies[-1])
    list(value = node$replies[[1]])
  })
  node
}

test_on_devices("any kind of cluster serves, and a worker's parts share its memory", {
  node <- local_node()
  parts <- replicate(4, simulate_logit(20000, 5), simplify = FALSE)
  joined <- do.call(rbind, parts)
  shards <- gpu_shards(structure(list(node), class = "cluster"), parts, identity)
  withr::local_envvar(GPUBASE_ZERO_COPY = "off")
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 3e6)
  fit <- gpu_logit_fit(y ~ ., shards, device = device)
  expect_like_glm(fit, glm(y ~ ., binomial, joined, control = tight))

  # As after an interrupt.
  node$replies <- list(list(tag = -1, value = "stale"))
  pooled <- (var(joined$x1) + var(joined$x2)) / 2
  expect_equal(gpu_pvar(shards$x1, shards$x2, device = device), pooled)
  expect_length(node$replies, 0)
})
