# An empty local repository, so that R CMD check does not ask CRAN for its index.
local({
  repository <- file.path(tempdir(), "repository")
  dir.create(file.path(repository, "src", "contrib"), recursive = TRUE)
  file.create(file.path(repository, "src", "contrib", "PACKAGES"))
  options(repos = c(CRAN = paste0("file://", repository)))
})
