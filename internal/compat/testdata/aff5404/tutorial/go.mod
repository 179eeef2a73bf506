module cordon.tool/props

go 1.26

require github.com/cordon/cordon v0.0.0

replace github.com/cordon/cordon => ./cordon-sdk
