# The whole source that a device compiles for a user's kernel; see docs/kernels.md. Without a
# signature it has no entry, and serves to get the compiler's message.

kernel_entry <- "gpubase_entry"
line_reset <- "#line 1 \"source\""

read_kernel_files <- function(files) {
  paths <- system.file("kernels", files, package = "gpubase", mustWork = TRUE)
  unlist(lapply(paths, readLines))
}

around_user_text <- function(headers, tokens, opening = NULL) {
  random <- c("user/before_random.cl", "array/random.cl", "user/after_random.cl")
  c(read_kernel_files(c(headers, random)), opening, line_reset, untokenise(tokens), "")
}

opencl_source <- function(tokens, signature) {
  entry <- signature$name
  if (!is.null(signature)) {
    # Some drivers lose a kernel that has the name of a built-in function, such as `dot`.
    if (!signature$is_called) {
      code <- replace(tokens$text, tokens$directive > 0, "")
      is_outside <- nesting(code, c("(", "{"), c(")", "}")) == 0
      is_head <- code == entry & is_outside & shifted(code, 1) == "("
      entry <- tokens$text[is_head] <- kernel_entry
    }
    if (!signature$has_barriers) {
      tokens$text[[signature$body_at]] <- "{ if (gpubase_is_beyond()) return;"
    }
  }
  list(lines = around_user_text("user/opencl.cl", tokens), entry = entry)
}

cuda_source <- function(tokens, signature) {
  tokens <- rewrite_for_cuda(tokens)
  headers <- paste0("user/cuda_", c("types", "constants", "items", "maths"), ".cuh")
  lines <- c(
    "namespace gpubase_opencl {", around_user_text(headers, tokens, "namespace gpubase_user {"),
    if (!is.null(signature)) cuda_entry(signature$name, signature$parameters),
    "}}"
  )
  list(lines = lines, entry = if (!is.null(signature)) kernel_entry)
}

# A local parameter arrives as its offset in the launch's shared memory.
cuda_entry <- function(name, parameters) {
  types <- sub("^long\\b", "long long", declared_types(parameters))
  is_local <- parameters$role == "local"
  names <- sprintf("gpubase_%d", seq_along(types))
  given <- ifelse(parameters$role == "value", names, sprintf("gpubase_address{%s}", names))
  given[is_local] <- sprintf("gpubase_address{gpubase_local + %s}", names[is_local])
  sprintf(
    "extern \"C\" __global__ void %s(%s) { if (!gpubase_is_beyond()) gpubase_user::%s(%s); }",
    kernel_entry, toString(paste(replace(types, is_local, "unsigned"), names)),
    if (name %in% cpp_keywords) cuda_words[[name]] else name, toString(given)
  )
}

# NVIDIA's OpenCL ignores `#line`, and counts our headers too.
with_users_line_numbers <- function(lines, compile) {
  tryCatch(compile, gpubase_compile_error = function(error) {
    text <- conditionMessage(error)
    places <- gregexpr("(?m)^(<[\\w ]+>|\\d*):\\d+(?=:\\d+: )", text, perl = TRUE)
    found <- regmatches(text, places)[[1]]
    numbers <- as.integer(sub(".*:", "", found)) - match(line_reset, lines)
    regmatches(text, places) <- list(ifelse(numbers > 0, paste0("source:", numbers), found))
    stop_gpubase("compile", text)
  })
}
