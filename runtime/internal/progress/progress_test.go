package progress_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/runtime/internal/progress"
)

func TestACallIsNeverSilentAndItsCountGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(3, 4))
		last, at := mcp.ProgressNotificationParams{Progress: -1}, time.Now()
		reporter := progress.Start(t.Context(), func(_ context.Context, next *mcp.ProgressNotificationParams) error {
			if time.Since(at) > 5*time.Second || next.Progress <= last.Progress || next.Total != 0 && next.Total < next.Progress || next.ProgressToken != "p" {
				t.Errorf("%+v came %s after %+v", next, time.Since(at), last)
			}
			last, at = *next, time.Now()
			return nil
		}, "p")
		for range 200 {
			time.Sleep([]time.Duration{0, 30 * time.Millisecond, 3 * time.Minute}[random.IntN(3)])
			reporter.Report([]float64{-1, 0, 1, 2, 3, 1e300}[random.IntN(6)], 3, "working")
		}
		reporter.Report(0.5, 0, "the last")
		if reporter.Stop(); last.Message != "the last" {
			t.Errorf("the last notification is %+v", last)
		}
	})
}
