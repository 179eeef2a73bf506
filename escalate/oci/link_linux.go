package oci

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/containerd/containerd/api/services/tasks/v1"
	containerd "github.com/containerd/containerd/v2/client"
	"github.com/containerd/errdefs"
	"github.com/containerd/errdefs/pkg/errgrpc"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
)

// link is one unbroken connection to containerd. After a restart of containerd there is a new one.
type link struct {
	client *containerd.Client
	// alive ends when the connection does.
	alive context.Context
}

func dial(ctx context.Context, socket, namespace string) (*link, error) {
	// The client would keep trying for a socket that is not there.
	if err := answers(socket); err != nil {
		return nil, fmt.Errorf("containerd does not answer: %w", err)
	}
	client, err := containerd.New(socket, containerd.WithDefaultNamespace(namespace), containerd.WithDialOpts([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		// An idle connection would otherwise be closed, which looks like a restart.
		grpc.WithIdleTimeout(0),
	}))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	conn, ok := client.Conn().(*grpc.ClientConn)
	if _, err := client.Version(ctx); err != nil || !ok {
		_ = client.Close()
		return nil, fmt.Errorf("containerd does not answer on %s: %w", socket, err)
	}
	alive, lost := context.WithCancel(context.Background())
	go func() {
		conn.WaitForStateChange(alive, connectivity.Ready)
		lost()
		_ = client.Close()
	}()
	return &link{client: client, alive: alive}, nil
}

func (l *link) up() bool { return l != nil && l.alive.Err() == nil }

func (l *link) close() {
	if l != nil {
		_ = l.client.Close()
	}
}

// remove ends the container's task and deletes both, from whatever state they are in. A task that is
// expected to exit gets grace to do so, which saves running the runtime once more to kill it.
func (l *link) remove(ctx context.Context, id string, grace time.Duration) error {
	service := l.client.TaskService()
	wait := func(patience time.Duration) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, err := service.Wait(ctx, &tasks.WaitRequest{ContainerID: id})
		return unlessGone(err)
	}
	if grace == 0 || wait(grace) != nil {
		// This fails on a task that has just stopped, which still has to be deleted or its shim stays.
		_, _ = service.Kill(ctx, &tasks.KillRequest{ContainerID: id, Signal: uint32(unix.SIGKILL), All: true})
		if wait(2*time.Second) != nil {
			removeCgroups(id)
			_ = wait(5 * time.Second)
		}
	}
	if _, err := service.Delete(ctx, &tasks.DeleteTaskRequest{ContainerID: id}); unlessGone(err) != nil {
		return fmt.Errorf("deleting the task %s: %w", id, err)
	}
	if err := l.client.ContainerService().Delete(ctx, id); unlessGone(err) != nil {
		return fmt.Errorf("deleting the container %s: %w", id, err)
	}
	return nil
}

// removeAll removes the containers of one instance.
func (l *link) removeAll(ctx context.Context, instance string) error {
	containers, err := l.client.ContainerService().List(ctx, fmt.Sprintf("labels.%q==%q", instanceLabel, instance))
	for _, container := range containers {
		err = errors.Join(err, l.remove(ctx, container.ID, 0))
	}
	return err
}

func unlessGone(err error) error {
	if err == nil || errdefs.IsNotFound(err) || errdefs.IsNotFound(errgrpc.ToNative(err)) {
		return nil
	}
	return err
}
